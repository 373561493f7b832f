# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: take_photo
      description: Take a photo with the robot's camera.
  - function:
      name: get_next_bus
      description: Look up when the next bus leaves the nearest stop.
  - function:
      name: control_vacuum
      description: Start the vacuum cleaner, pause it, or send it back to its dock.
      parameters: {type: object, properties: {action: {type: string, enum: [start, pause, dock]}}, required: [action]}
  - function:
      name: add_to_shopping_list
      description: Add an item to the family's shopping list.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: get_homework
      description: Look up the homework the school has set in a subject.
      parameters: {type: object, properties: {subject: {type: string}}, required: [subject]}
  - function:
      name: log_chore
      description: Record on the family's chore chart that someone has done a chore.
      parameters:
        type: object
        properties: {person: {type: string}, chore: {type: string}}
        required: [person, chore]
