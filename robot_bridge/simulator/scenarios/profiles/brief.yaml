absence_seconds: 2
phrases:
  greeting: Hello! I'm a robot that estimates feelings.
