# Model-written.
tools:
  - function:
      name: set_timer
      description: Start a countdown timer for a number of minutes.
      parameters: {type: object, properties: {minutes: {type: integer}}, required: [minutes]}
  - function:
      name: add_task
      description: Add a task to the to-do list.
      parameters: {type: object, properties: {task: {type: string}}, required: [task]}
  - function:
      name: switch_lamp
      description: Turn the desk lamp on or off.
      parameters: {type: object, properties: {state: {type: string, enum: ["on", "off"]}}, required: [state]}
  - function:
      name: move_desk
      description: Move the desk up for standing or down for sitting.
      parameters: {type: object, properties: {direction: {type: string, enum: [up, down]}}, required: [direction]}
  - function:
      name: read_calendar
      description: Look up today's appointments.
      parameters: {type: object, properties: {}, required: []}
