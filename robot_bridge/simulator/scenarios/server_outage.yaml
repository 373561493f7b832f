about: The server is out of reach for a while. The person is told once, and then answered.
steps:
  - fault: server_link_drops
    seconds: 7
    expect: {says_once: lost my connection, tablet: offline}
  - say: My sister is coming on Sunday.
    during: step
    expect: {heard: coming on Sunday, index: 1}
