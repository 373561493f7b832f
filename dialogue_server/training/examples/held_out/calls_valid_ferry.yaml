# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: call_steward
      description: Call the steward on duty to come to the passenger in the family lounge.
  - function:
      name: get_arrival_time
      description: Look up the latest estimate of when the ferry will dock.
  - function:
      name: get_directions
      description: Look up the way from the family lounge to a place on board.
      parameters: {type: object, properties: {place: {type: string}}, required: [place]}
  - function:
      name: send_to_cabin
      description: Have housekeeping deliver an item to the passenger's cabin.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: show_cartoon
      description: Start one of the cartoons on the lounge's big screen.
      parameters: {type: object, properties: {cartoon: {type: string, enum: [pirates, dinosaurs, space, penguins, dragons]}}, required: [cartoon]}
  - function:
      name: get_weather_forecast
      description: Look up tomorrow's weather forecast for a town or city.
      parameters: {type: object, properties: {town: {type: string}}, required: [town]}
