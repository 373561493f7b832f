# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: call_farmhand
      description: Call the farmhand on duty to come and help the visitor at the robot.
  - function:
      name: dispense_duck_food
      description: Drop one free cup of duck food from the dispenser beside the robot.
  - function:
      name: locate_animal
      description: Look up which pen, barn or field an animal is in today.
      parameters: {type: object, properties: {animal: {type: string}}, required: [animal]}
  - function:
      name: reserve_from_shop
      description: Have the farm shop put something aside for the visitor to collect and pay for on the way out.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: play_animal_sound
      description: Play a recording of the noise that one of the farm's animals makes.
      parameters: {type: object, properties: {animal: {type: string, enum: [cow, sheep, pig, donkey, turkey]}}, required: [animal]}
  - function:
      name: get_activity_time
      description: Look up what time an activity or demonstration starts today.
      parameters: {type: object, properties: {activity: {type: string}}, required: [activity]}
