# Model-written.
tools:
  - function:
      name: set_heating
      description: Set the room's temperature.
      parameters: {type: object, properties: {degrees: {type: integer}}, required: [degrees]}
  - function:
      name: move_curtains
      description: Open or close the curtains.
      parameters: {type: object, properties: {position: {type: string, enum: [open, closed]}}, required: [position]}
  - function:
      name: order_drink
      description: Order a drink from the kitchen.
      parameters: {type: object, properties: {drink: {type: string}}, required: [drink]}
  - function:
      name: wave
      description: Wave the robot's hand.
