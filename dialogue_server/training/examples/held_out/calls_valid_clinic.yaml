# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: send_for_porter
      description: Send for a porter to come to the day room and take a patient somewhere or move equipment.
  - function:
      name: read_lunch_menu
      description: Look up and read out today's lunch menu.
  - function:
      name: get_therapy_time
      description: Look up when a named patient's next therapy session is.
      parameters: {type: object, properties: {patient: {type: string}}, required: [patient]}
  - function:
      name: request_library_book
      description: Ask the clinic's library to send a book to the day room, by title, author or subject.
      parameters: {type: object, properties: {book: {type: string}}, required: [book]}
  - function:
      name: set_tv_channel
      description: Switch the day room television to a channel.
      parameters: {type: object, properties: {channel: {type: string, enum: [news, sport, films, cartoons, cookery]}}, required: [channel]}
  - function:
      name: report_fault
      description: Report something broken in the building to the maintenance team.
      parameters: {type: object, properties: {fault: {type: string}}, required: [fault]}
