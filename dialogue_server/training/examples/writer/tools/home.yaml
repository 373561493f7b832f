# Model-written.
tools:
  - function:
      name: move_curtains
      description: Open or close the curtains.
      parameters: {type: object, properties: {position: {type: string, enum: [open, closed]}}, required: [position]}
  - function:
      name: set_heating
      description: Set the room temperature in degrees Celsius.
      parameters: {type: object, properties: {degrees: {type: integer}}, required: [degrees]}
  - function:
      name: add_to_shopping
      description: Add an item to the shopping list.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: run_vacuum
      description: Start or stop the robot vacuum cleaner.
      parameters: {type: object, properties: {action: {type: string, enum: [start, stop]}}, required: [action]}
  - function:
      name: get_weather
      description: Get today's local weather forecast.
      parameters: {type: object, properties: {}, required: []}
