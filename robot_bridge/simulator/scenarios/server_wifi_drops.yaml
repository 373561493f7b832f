about: The link to the server dies unannounced while someone talks. They need not say it again.
steps:
  - say: My brother is coming to visit me on Sunday.
    expect: {heard: brother is coming to visit me on Sunday}
  - fault: server_link_freezes
    seconds: 4
    during: step
    after: 1
    expect: {log: in the same conversation}
