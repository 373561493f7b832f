about: The server is out of reach for a while. The person is told once, and then answered.
steps:
  - fault: server_link_drops
    seconds: 7
    expect: {says_once: lost my connection, tablet: offline}
  - say: I baked a cake today.
    during: step
    expect: {heard: cake today, index: 1}
