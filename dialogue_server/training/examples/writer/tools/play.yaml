# Model-written.
tools:
  - function:
      name: spin_round
      description: Make the robot turn in a circle.
  - function:
      name: show_picture
      description: Show a picture on the tablet.
      parameters: {type: object, properties: {subject: {type: string}}, required: [subject]}
  - function:
      name: set_eye_colour
      description: Change the colour of the robot's eyes.
      parameters: {type: object, properties: {colour: {type: string}}, required: [colour]}
  - function:
      name: read_book
      description: Play an audiobook.
      parameters: {type: object, properties: {title: {type: string}}, required: [title]}
