# Model-written. The tools of the text file of this name.
tools:
  - function:
      name: get_opening_hours
      description: Look up when the library opens and closes on each day of the week.
  - function:
      name: renew_loans
      description: Renew everything the person has borrowed, so they can keep it longer.
  - function:
      name: lead_to_place
      description: Walk the person to a place in the library.
      parameters:
        type: object
        properties: {place: {type: string, enum: [toilets, lift, cafe, photocopier, newspapers, exit]}}
        required: [place]
  - function:
      name: search_catalogue
      description: Search the library's catalogue for books by title, author or subject.
      parameters: {type: object, properties: {query: {type: string}}, required: [query]}
  - function:
      name: list_events
      description: Look up the library's coming events and clubs for an age group.
      parameters:
        type: object
        properties: {age_group: {type: string, enum: [toddlers, children, teenagers, seniors]}}
        required: [age_group]
  - function:
      name: book_computer
      description: Book a public computer for the person on a day at a time.
      parameters:
        type: object
        properties: {day: {type: string}, time: {type: string}}
        required: [day, time]
