# Model-written.
tools:
  - function:
      name: find_bus
      description: Find the next bus to a place.
      parameters: {type: object, properties: {destination: {type: string}}, required: [destination]}
  - function:
      name: get_score
      description: Get a team's latest result.
      parameters: {type: object, properties: {team: {type: string}}, required: [team]}
  - function:
      name: send_message
      description: Send a text message to someone.
      parameters: {type: object, properties: {to: {type: string}, text: {type: string}}, required: [to, text]}
  - function:
      name: start_timer
      description: Start a countdown.
      parameters: {type: object, properties: {minutes: {type: integer}}, required: [minutes]}
