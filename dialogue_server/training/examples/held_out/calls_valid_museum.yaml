# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: call_guide
      description: Call the volunteer guide on duty to come and meet the visitor at the robot.
  - function:
      name: print_trail_sheet
      description: Print a copy of the children's treasure trail sheet.
  - function:
      name: find_exhibit
      description: Look up which room and case an object or display is in.
      parameters: {type: object, properties: {exhibit: {type: string}}, required: [exhibit]}
  - function:
      name: order_from_cafe
      description: Place an order for food or drink with the museum cafe.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: play_recording
      description: Play one of the sound archive's recordings of townspeople's memories.
      parameters: {type: object, properties: {topic: {type: string, enum: [mill, railway, market, school, canal]}}, required: [topic]}
  - function:
      name: get_next_bus
      description: Look up when the next bus to a place leaves from the stop outside the museum.
      parameters: {type: object, properties: {destination: {type: string}}, required: [destination]}
