# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: ring_bell
      description: Ring the club bell to call everyone together.
  - function:
      name: read_greenhouse_temperature
      description: Read the current temperature from the thermometer in the club's greenhouse.
  - function:
      name: start_timer
      description: Start a kitchen timer for a named dish and a length of time.
      parameters: {type: object, properties: {dish: {type: string}, duration: {type: string}}, required: [dish, duration]}
  - function:
      name: add_to_shopping_list
      description: Add an item to the club's shopping list.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
  - function:
      name: water_bed
      description: Turn on the sprinkler for one of the garden beds.
      parameters: {type: object, properties: {bed: {type: string, enum: [herbs, tomatoes, beans, roses]}}, required: [bed]}
  - function:
      name: find_recipe
      description: Look up a recipe in the club's cookbook by dish or main ingredient.
      parameters: {type: object, properties: {query: {type: string}}, required: [query]}
