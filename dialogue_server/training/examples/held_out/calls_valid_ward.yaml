# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: get_visiting_hours
      description: Look up the ward's visiting hours.
  - function:
      name: blow_bubbles
      description: Make the robot blow soap bubbles.
  - function:
      name: get_menu
      description: Look up what the ward is serving for a meal today.
      parameters: {type: object, properties: {meal: {type: string, enum: [breakfast, lunch, dinner]}}, required: [meal]}
  - function:
      name: move_blinds
      description: Open or close the window blinds by the bed.
      parameters: {type: object, properties: {action: {type: string, enum: [open, close]}}, required: [action]}
  - function:
      name: get_directions
      description: Look up the way to a place in the hospital.
      parameters: {type: object, properties: {place: {type: string}}, required: [place]}
  - function:
      name: send_message
      description: Send a text message to a relative or a friend.
      parameters:
        type: object
        properties: {recipient: {type: string}, message: {type: string}}
        required: [recipient, message]
