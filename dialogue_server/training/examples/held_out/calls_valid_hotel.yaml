# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: take_photo
      description: Take a souvenir photo of the guests in front of the robot.
  - function:
      name: call_porter
      description: Call a porter to the lounge to carry luggage.
  - function:
      name: get_tide_times
      description: Look up the times of high and low tide at the hotel's beach.
      parameters: {type: object, properties: {day: {type: string, enum: [today, tomorrow]}}, required: [day]}
  - function:
      name: order_drink
      description: Order a drink from the bar to be brought to the guest in the lounge.
      parameters: {type: object, properties: {drink: {type: string}}, required: [drink]}
  - function:
      name: book_activity
      description: Book the guest a place on one of the hotel's activities on a given day.
      parameters: {type: object, properties: {activity: {type: string, enum: [bingo, yoga, quiz, crabbing]}, day: {type: string}}, required: [activity, day]}
  - function:
      name: get_directions
      description: Look up the way from the lounge to a place in the hotel or the town.
      parameters: {type: object, properties: {place: {type: string}}, required: [place]}
