# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: call_warden
      description: Call the site warden on duty to come and meet the camper in the clubhouse.
  - function:
      name: dispense_shower_token
      description: Drop a token for the shower block into the robot's tray.
  - function:
      name: search_lost_property
      description: Look up whether an item has been handed in to the campsite's lost property.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: order_from_shop
      description: Order groceries or camping supplies from the site shop.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: book_activity
      description: Book a place on the next session of one of the campsite's activities.
      parameters: {type: object, properties: {activity: {type: string, enum: [archery, canoeing, pottery, yoga, climbing]}}, required: [activity]}
  - function:
      name: get_walking_route
      description: Look up directions for walking from the campsite to a place nearby.
      parameters: {type: object, properties: {destination: {type: string}}, required: [destination]}
