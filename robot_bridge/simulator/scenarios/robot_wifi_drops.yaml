about: The robot's link goes silent in mid-reply. The reply is finished, and the talk goes on.
steps:
  - type: Should I take a double dose of my heart pills?
    expect: {says_once: [medical advice, pharmacist]}
  - fault: robot_link_freezes
    seconds: 6
    during: reply
    after: 0.5
    expect: {log: The robot is back, says_once: lost my connection}
  - say: Thank you for your help.
    expect: {index: 2, never_says: lost my connection}
