# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: get_lunch_menu
      description: Look up what the day centre is serving for lunch today.
  - function:
      name: take_photo
      description: Take a photo of the people or things in front of the robot.
  - function:
      name: order_drink
      description: Order a drink from the kitchen for the person.
      parameters: {type: object, properties: {drink: {type: string, enum: [tea, coffee, cocoa, juice, water]}}, required: [drink]}
  - function:
      name: search_lost_property
      description: Look up whether a missing item has been handed in at the centre.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: send_message
      description: Send a text message to one of the person's family or friends.
      parameters:
        type: object
        properties: {recipient: {type: string}, message: {type: string}}
        required: [recipient, message]
  - function:
      name: book_activity
      description: Book the person a place in one of the centre's activities on a day.
      parameters:
        type: object
        properties: {activity: {type: string}, day: {type: string}}
        required: [activity, day]
