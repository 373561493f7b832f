# For children: a slower, softer voice, more time to finish a sentence, and only small keyframed
# moves, since a library animation cannot be made smaller.
extends: default

strength: 0.8
move_size: 0.6
silence_ms: 700
absence_seconds: 30

phrases:
  greeting: Hello! I'm a robot, not a person. I guess how you feel from your words and your voice, and sometimes I guess wrong. How are you?
  disclosure: I'm a robot, not a person. I guess how you feel from your words and your voice, and sometimes I guess wrong.
  server_lost: I need a little moment. You didn't do anything wrong.
  robot_back: Sorry, I couldn't hear for a moment. I'm listening again.
  unsure: Oops, I got mixed up. Yes or no, was it you who was talking to me just now?

cues:
  greeting: [open_hands]

emotions:
  neutral:      {rate: 0.92, volume: 0.9, gestures: [open_hands, slow_nod]}
  surprised:    {rate: 0.98, volume: 0.9, gestures: [look_up, open_hands]}
  joyful:       {rate: 1.02, volume: 0.9, gestures: [open_arms, look_up, small_nod]}
  excited:      {rate: 1.04, volume: 0.9, gestures: [look_up, open_arms, small_nod]}
  proud:        {rate: 0.98, volume: 0.9, gestures: [open_arms, slow_nod]}
  impressed:    {rate: 1.00, volume: 0.9, gestures: [look_up, slow_nod]}
  anticipating: {rate: 1.00, volume: 0.9, gestures: [open_hands, small_nod]}
  content:      {rate: 0.90, volume: 0.9, gestures: [slow_nod, open_hands]}
  grateful:     {rate: 0.92, volume: 0.9, gestures: [hand_on_heart, slow_nod]}
  caring:       {rate: 0.90, volume: 0.9}
  trusting:     {rate: 0.90, volume: 0.9, gestures: [open_hands, slow_nod]}
  faithful:     {rate: 0.90, volume: 0.9, gestures: [hand_on_heart, slow_nod]}
  hopeful:      {rate: 0.94, volume: 0.9, gestures: [open_hands, look_up]}
  confident:    {rate: 0.96, volume: 0.9, gestures: [slow_nod, open_arms]}
  prepared:     {rate: 0.94, volume: 0.9, gestures: [slow_nod, open_hands]}
  nostalgic:    {rate: 0.88, volume: 0.85, gestures: [slow_nod, hand_on_heart]}
  sentimental:  {rate: 0.88, volume: 0.85, gestures: [hand_on_heart, slow_nod]}
  annoyed:      {rate: 0.88, volume: 0.85, gestures: [slow_nod, open_hands]}
  angry:        {gestures: [breathe, slow_nod, settle]}
  disgusted:    {gestures: [slow_nod, open_hands]}
  apprehensive: {rate: 0.88, volume: 0.85, gestures: [slow_nod, open_hands]}
  embarrassed:  {rate: 0.90, gestures: [open_hands, slow_nod]}
