# How the robot answers each feeling. It does not mirror the person: it meets anger with calm.
# A profile of your own needs only the keys that it changes. docs/profiles.md explains each.

strength: 1
move_size: 1
least_intensity: 0.25
absence_seconds: 20
voice_octaves: 0.9  # strong feeling moves a person's own pitch nearly this far
vocabulary: [yes, no, hello, goodbye, thank you]

phrases:
  greeting: Hello! I'm a robot. I estimate feelings from your words and voice, and I can be wrong. How are you?
  disclosure: I'm a robot. I estimate feelings from your words and voice, and I can be wrong.
  server_lost: I've lost my connection. Give me a moment.
  robot_back: Sorry, I lost my connection for a moment, and couldn't hear you. I'm back.
  unsure: Sorry, I've lost track. Yes or no, are you the person I was just talking with?
  same_person: Thank you. Please go on.

# To that question. An answer must begin with one of these, and hold none of the other kind.
answers:
  yes: [yes, yeah, yep, yup, I am, it's me, that's me, that's right, still me, of course, correct]
  no: [no, nope, not, I'm not, I'm new, someone else]

# No red anywhere: on a robot's eyes it reads as anger, or as a fault.
eyes: {listening: "#ffffff", hearing: "#40e0ff", thinking: "#b496ff", offline: "#404040"}

cues:
  greeting: [Gestures/Hey_1, Gestures/Hey_3, open_arms]
  nod: [small_nod]
  thinking: [glance_aside]

emotions:
  # Attentive
  neutral:      {eyes: "#ffffff", rate: 1.00, pitch: 1.00, volume: 1.00, gestures: [Gestures/Explain_1, Gestures/Explain_3, open_hands, Gestures/Explain_5, Gestures/Explain_8]}
  surprised:    {eyes: "#c8f0ff", rate: 1.06, pitch: 1.10, volume: 1.00, gestures: [look_up, Gestures/Explain_2, open_hands]}
  # Joyful
  joyful:       {eyes: "#ffc828", rate: 1.12, pitch: 1.12, volume: 1.00, gestures: [Emotions/Positive/Happy_4, Gestures/Enthusiastic_4, open_arms]}
  excited:      {eyes: "#ffaa00", rate: 1.16, pitch: 1.15, volume: 1.00, gestures: [Gestures/Excited_1, Gestures/Enthusiastic_5, Gestures/Enthusiastic_4]}
  proud:        {eyes: "#ffd23c", rate: 1.06, pitch: 1.08, volume: 1.00, gestures: [Gestures/Enthusiastic_5, Gestures/You_1, open_arms]}
  impressed:    {eyes: "#ffe164", rate: 1.08, pitch: 1.12, volume: 1.00, gestures: [look_up, Gestures/Enthusiastic_4, Gestures/Yes_2]}
  anticipating: {eyes: "#ffdc78", rate: 1.08, pitch: 1.06, volume: 1.00, gestures: [Gestures/Enthusiastic_4, open_hands, Gestures/Yes_1]}
  # Warm
  content:      {eyes: "#ffc896", rate: 0.96, pitch: 1.02, volume: 1.00, gestures: [Emotions/Positive/Peaceful_1, slow_nod, Gestures/Yes_1]}
  grateful:     {eyes: "#ffb478", rate: 0.98, pitch: 1.04, volume: 1.00, gestures: [hand_on_heart, Gestures/BowShort_1, Gestures/Yes_1]}
  caring:       {eyes: "#ffb4a0", rate: 0.94, pitch: 1.02, volume: 0.95, gestures: [hand_on_heart, offer_hand, slow_nod]}
  trusting:     {eyes: "#ffd2a0", rate: 0.97, pitch: 1.01, volume: 1.00, gestures: [open_hands, Gestures/Yes_3, slow_nod]}
  faithful:     {eyes: "#ffcd8c", rate: 0.96, pitch: 1.00, volume: 1.00, gestures: [Gestures/Yes_3, hand_on_heart, slow_nod]}
  hopeful:      {eyes: "#ffe6a0", rate: 1.02, pitch: 1.05, volume: 1.00, gestures: [open_hands, Gestures/Yes_1, look_up]}
  confident:    {eyes: "#ffd278", rate: 1.04, pitch: 1.02, volume: 1.00, gestures: [Gestures/Yes_2, Gestures/You_4, open_arms]}
  prepared:     {eyes: "#ffdc96", rate: 1.02, pitch: 1.01, volume: 1.00, gestures: [Gestures/Yes_2, Gestures/Explain_4, Gestures/Yes_1]}
  nostalgic:    {eyes: "#ffb48c", rate: 0.92, pitch: 0.99, volume: 0.92, gestures: [slow_nod, Emotions/Positive/Peaceful_1, hand_on_heart]}
  sentimental:  {eyes: "#ffaab4", rate: 0.92, pitch: 1.00, volume: 0.92, gestures: [hand_on_heart, slow_nod, Emotions/Positive/Peaceful_1]}
  # Gentle. The library's only sad animations act out despair, so these are all keyframed.
  sad:          {eyes: "#6496ff", rate: 0.84, pitch: 0.92, volume: 0.82, gestures: [bow_head, hand_on_heart, offer_hand]}
  devastated:   {eyes: "#5078ff", rate: 0.80, pitch: 0.90, volume: 0.78, gestures: [hand_on_heart, bow_head, slow_nod]}
  lonely:       {eyes: "#78a0ff", rate: 0.86, pitch: 0.95, volume: 0.85, gestures: [offer_hand, open_hands, hand_on_heart]}
  disappointed: {eyes: "#82b4ff", rate: 0.88, pitch: 0.94, volume: 0.88, gestures: [slow_nod, bow_head, open_hands]}
  ashamed:      {eyes: "#96aaff", rate: 0.86, pitch: 0.96, volume: 0.80, gestures: [open_hands, slow_nod, offer_hand]}
  guilty:       {eyes: "#8ca0f0", rate: 0.86, pitch: 0.95, volume: 0.82, gestures: [slow_nod, open_hands, hand_on_heart]}
  # Calm
  annoyed:      {eyes: "#78e6c8", rate: 0.92, pitch: 0.95, volume: 0.92, gestures: [slow_nod, open_hands, Gestures/CalmDown_1]}
  angry:        {eyes: "#50dcb4", rate: 0.86, pitch: 0.92, volume: 0.88, gestures: [settle, slow_nod, Gestures/CalmDown_5]}
  furious:      {eyes: "#3cd2aa", rate: 0.82, pitch: 0.90, volume: 0.82, gestures: [settle, breathe, slow_nod]}
  disgusted:    {eyes: "#64dcd2", rate: 0.90, pitch: 0.94, volume: 0.90, gestures: [slow_nod, Gestures/CalmDown_6, open_hands]}
  jealous:      {eyes: "#6ed2dc", rate: 0.90, pitch: 0.96, volume: 0.90, gestures: [open_hands, slow_nod, settle]}
  # Reassuring
  anxious:      {eyes: "#b496ff", rate: 0.86, pitch: 0.96, volume: 0.88, gestures: [breathe, settle, slow_nod]}
  afraid:       {eyes: "#aa8cff", rate: 0.86, pitch: 0.96, volume: 0.88, gestures: [offer_hand, settle, hand_on_heart]}
  terrified:    {eyes: "#a082ff", rate: 0.82, pitch: 0.94, volume: 0.84, gestures: [breathe, offer_hand, settle]}
  apprehensive: {eyes: "#c8aaff", rate: 0.90, pitch: 0.98, volume: 0.92, gestures: [slow_nod, open_hands, Gestures/CalmDown_1]}
  embarrassed:  {eyes: "#dcb4ff", rate: 0.94, pitch: 1.01, volume: 0.90, gestures: [open_hands, slow_nod, Gestures/Yes_1]}

# Keyframes: seconds from the start, and radians. The head's are turns from where it is looking,
# and a positive pitch looks down. Every move returns to where it began.
moves:
  small_nod:
    - {at: 0.3, HeadPitch: 0.12}
    - {at: 0.7, HeadPitch: 0}
  slow_nod:
    - {at: 0.7, HeadPitch: 0.2}
    - {at: 1.3, HeadPitch: 0.02}
    - {at: 2.0, HeadPitch: 0.16}
    - {at: 2.7, HeadPitch: 0}
  glance_aside:
    - {at: 0.5, HeadYaw: 0.18, HeadPitch: -0.1}
    - {at: 1.0, HeadYaw: 0.18, HeadPitch: -0.1}
    - {at: 1.5, HeadYaw: 0, HeadPitch: 0}
  look_up:
    - {at: 0.5, HeadPitch: -0.15, LHand: 0.95, RHand: 0.95, LElbowRoll: -0.9, RElbowRoll: 0.9}
    - {at: 1.3, HeadPitch: 0, LHand: 0.9, RHand: 0.9, LElbowRoll: -0.9, RElbowRoll: 0.9}
  bow_head:
    - {at: 1.0, HeadPitch: 0.3, LShoulderRoll: 0.06, RShoulderRoll: -0.06, LHand: 0.3, RHand: 0.3}
    - {at: 1.6, HeadPitch: 0.3}
    - {at: 2.6, HeadPitch: 0}
  hand_on_heart:  # just below the tablet, which is where Pepper's heart would be
    - {at: 1.2, RShoulderPitch: 1.1, RShoulderRoll: -0.2, RElbowYaw: 0.6, RElbowRoll: 1.2, RWristYaw: 0.5, RHand: 0.8, HeadPitch: 0.12}
    - {at: 2.8, RShoulderPitch: 1.1, RShoulderRoll: -0.2, RElbowYaw: 0.6, RElbowRoll: 1.2, RWristYaw: 0.5, RHand: 0.8, HeadPitch: 0}
  offer_hand:
    - {at: 1.3, RShoulderPitch: 1.0, RElbowYaw: 1.5, RElbowRoll: 0.8, RWristYaw: 1.3, RHand: 0.95}
    - {at: 2.8, RShoulderPitch: 1.0, RElbowYaw: 1.5, RElbowRoll: 0.75, RWristYaw: 1.3, RHand: 0.95}
  open_hands:
    - {at: 1.0, LElbowYaw: -1.7, RElbowYaw: 1.7, LElbowRoll: -1.0, RElbowRoll: 1.0, LWristYaw: -1.1, RWristYaw: 1.1, LHand: 0.9, RHand: 0.9}
    - {at: 2.2, LElbowYaw: -1.8, RElbowYaw: 1.8, LElbowRoll: -0.9, RElbowRoll: 0.9, LWristYaw: -1.1, RWristYaw: 1.1, LHand: 0.9, RHand: 0.9}
  open_arms:
    - {at: 0.9, LShoulderPitch: 1.0, RShoulderPitch: 1.0, LShoulderRoll: 0.45, RShoulderRoll: -0.45, LElbowRoll: -0.9, RElbowRoll: 0.9, LHand: 1, RHand: 1}
    - {at: 1.9, LShoulderPitch: 1.05, RShoulderPitch: 1.05, LShoulderRoll: 0.5, RShoulderRoll: -0.5, LElbowRoll: -0.8, RElbowRoll: 0.8, LHand: 1, RHand: 1}
  settle:
    - {at: 1.0, LShoulderPitch: 1.15, RShoulderPitch: 1.15, LElbowRoll: -1.1, RElbowRoll: 1.1, LWristYaw: 1.0, RWristYaw: -1.0, LHand: 0.9, RHand: 0.9}
    - {at: 2.6, LShoulderPitch: 1.3, RShoulderPitch: 1.3, LElbowRoll: -0.7, RElbowRoll: 0.7, LWristYaw: 1.0, RWristYaw: -1.0, LHand: 0.9, RHand: 0.9}
  breathe:
    - {at: 1.8, LShoulderRoll: 0.3, RShoulderRoll: -0.3, LElbowRoll: -1.0, RElbowRoll: 1.0, LHand: 0.85, RHand: 0.85, HeadPitch: -0.1}
    - {at: 4.2, LShoulderRoll: 0.14, RShoulderRoll: -0.14, LElbowRoll: -0.5, RElbowRoll: 0.5, LHand: 0.5, RHand: 0.5, HeadPitch: 0}
