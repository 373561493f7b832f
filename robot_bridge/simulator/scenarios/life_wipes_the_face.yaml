about: A change of state wipes the tablet, the eyes, the tracking and the language. All come back.
robot: {echo: 0, language: French}
steps:
  - fault: life_changes
    seconds: 0.5
    expect:
      eyes: "#ffffff"
      tablet: listening
      state: {tablet_page: true, tracking: Head, recogniser_language: English}
  - type: Are you still there?
    expect: {tablet: still there}
