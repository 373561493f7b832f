# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: get_weather
      description: Get the weather forecast for a town.
      parameters: {type: object, properties: {town: {type: string}}, required: [town]}
  - function:
      name: set_reminder
      description: Remind the person of something at a time.
      parameters:
        type: object
        properties: {what: {type: string}, time: {type: string}}
        required: [what, time]
  - function:
      name: set_lights
      description: Switch the room's lights on or off.
      parameters: {type: object, properties: {state: {type: string, enum: ["on", "off"]}}, required: [state]}
  - function:
      name: play_music
      description: Play music by an artist or of a kind.
      parameters: {type: object, properties: {query: {type: string}}, required: [query]}
  - function:
      name: dance
      description: Make the robot do a short dance.
