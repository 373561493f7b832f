# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: call_nurse
      description: Send for the nurse on duty to come to the family room.
  - function:
      name: feed_fish
      description: Drop one portion of food from the automatic feeder into the family room's fish tank.
  - function:
      name: get_session_time
      description: Look up when a group, therapy or activity is next on at the day hospice.
      parameters: {type: object, properties: {activity: {type: string}}, required: [activity]}
  - function:
      name: request_from_store
      description: Have a comfort item, toy or game sent from the store cupboard to the family room.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: show_scene
      description: Show one of the calming scenes on the family room's big wall screen.
      parameters: {type: object, properties: {scene: {type: string, enum: [beach, forest, waterfall, stars, fireplace]}}, required: [scene]}
  - function:
      name: book_taxi
      description: Book a taxi to take someone from the hospice's front door to a place.
      parameters: {type: object, properties: {destination: {type: string}}, required: [destination]}
