# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: call_warden
      description: Ask the warden on duty to come to the lounge.
  - function:
      name: get_lunch_menu
      description: Look up what is being served for lunch in the dining room today.
  - function:
      name: report_repair
      description: Report something broken or faulty in the building to the maintenance team.
      parameters: {type: object, properties: {problem: {type: string}}, required: [problem]}
  - function:
      name: book_taxi
      description: Book a taxi to come to the front door now and take someone to a place.
      parameters: {type: object, properties: {destination: {type: string}}, required: [destination]}
  - function:
      name: play_music
      description: Play a kind of music on the lounge speakers.
      parameters: {type: object, properties: {style: {type: string, enum: [jazz, classical, country, hymns, musicals]}}, required: [style]}
  - function:
      name: add_to_grocery_order
      description: Add an item to the residents' weekly grocery delivery.
      parameters: {type: object, properties: {item: {type: string}}, required: [item]}
