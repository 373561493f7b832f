# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: get_menu
      description: Look up what the hall's kitchen is serving for lunch and for the children's snack on a given day.
      parameters: {type: object, properties: {day: {type: string}}, required: [day]}
  - function:
      name: start_timer
      description: Start a countdown timer that chimes when the time is up.
      parameters: {type: object, properties: {minutes: {type: number}}, required: [minutes]}
  - function:
      name: play_music
      description: Play a song, an artist or a kind of music through the hall's speakers.
      parameters: {type: object, properties: {music: {type: string}}, required: [music]}
  - function:
      name: get_next_bus
      description: Look up when the next bus to a place leaves from the stop outside the hall.
      parameters: {type: object, properties: {destination: {type: string}}, required: [destination]}
  - function:
      name: call_caretaker
      description: Call the caretaker to the hall to clean up, mend something or move furniture.
  - function:
      name: roll_dice
      description: Roll a six-sided dice for a game and get the number.
