# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: call_keeper
      description: Call one of the animal keepers to come out to the foyer and speak to a visitor.
  - function:
      name: take_souvenir_photo
      description: Take a souvenir photo of the visitors standing in front of the robot.
  - function:
      name: get_feeding_time
      description: Look up when an animal is next being fed.
      parameters: {type: object, properties: {animal: {type: string}}, required: [animal]}
  - function:
      name: search_lost_property
      description: Check whether a lost item has been handed in.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: show_live_camera
      description: Show the live camera from one of the tanks on the foyer's big screen.
      parameters: {type: object, properties: {tank: {type: string, enum: [shark, jellyfish, penguin, otter, reef]}}, required: [tank]}
  - function:
      name: reserve_shop_item
      description: Have the gift shop put an item aside for a visitor to collect on the way out.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
