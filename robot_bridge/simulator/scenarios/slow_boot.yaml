about: The bridge starts before most of the robot's services, and takes each up when it comes.
robot:
  echo: 0
  late: [ALAudioDevice, ALAutonomousLife, ALMemory, ALMotion, ALTabletService]
flags: --take-control
steps:
  - fault: boot_finishes
    expect: {log: [started since, Audio arrives], state: {life: disabled, tablet_page: true}}
  - arrives: 1
    expect: {says: robot, gesture: Hey}
