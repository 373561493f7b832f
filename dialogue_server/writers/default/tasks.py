"""What the verifier is asked."""

from dialogue_server.writers.default.verifier import Task

ANSWERS = Task(
    "verifier",
    "For each question, say whether the fact gives the very thing that is asked for. "
    "A fact about something else, or one that lacks the detail, does not.",
    "Question: {}\n",
    "Fact: {}\nAnswers it:",
    """\
What day's the lady in to do our hair? | The hairdresser comes on Wednesday mornings. | Yes
What day is the window cleaner in? | The hairdresser comes on Wednesday mornings. | No
Is the manager in today? | The home manager is Denise Holloway. | No
I'm gasping for a ciggie. | Smoking is only allowed in the courtyard shelter. | Yes
What did I do for a living? | I drove a lorry for thirty years. | Yes
Why do dogs wag their tails? | The therapy dog visits on Mondays. | No
Can she keep her earrings in for surgery? | Nail polish must be removed before surgery. | No
Do I need to bring diapers? | Nappies and wipes are provided by the nursery. | Yes
Who runs this place, then? | The home manager is Denise Holloway. | Yes
How much is a first class stamp? | Stamps can be bought from the administrator. | No
Has my order been sent? | Orders are sent out on Fridays. | No
How do I get to the top floor without climbing? | \
The lift is at the end of the green corridor. | Yes
What's my brother called? | My sister Ann lives in Leeds. | No
Is seven too late for my son to pop in? | Visitors may come at any time before nine at night. | Yes
Can I keep candy by my bunk? | No food is allowed in cabins. | Yes
Who is driving the minibus tomorrow? | The handyman is Colin. | No""",
)
WANTED = Task(
    "call-verifier",
    "For each remark to a robot, say whether the speaker wants it to take the action now. "
    "A hint or a complaint counts. Only talking about the subject does not.",
    "Said: {}\n",
    "Action: {}\nWanted now:",
    """\
The sun's right in my eyes. | Open or close the blinds. | Yes
My mother had blinds like those. | Open or close the blinds. | No
I wonder how United got on. | Look up the football scores. | Yes
My son told me that United lost. | Look up the football scores. | No
Leave it, I'm warm enough. | Turn the heating up or down. | No
My hands are like ice. | Turn the heating up or down. | Yes
Could you tell me a story? | Order a drink from the kitchen. | No
That was a lovely cup of tea. | Order a drink from the kitchen. | No
Jo ought to know that I'm running late. | Send a message to a relative. | Yes
Who invented the telephone? | Send a message to a relative. | No
Bet you can't wave with both arms. | Make the robot wave. | Yes
Do you like the radio? | Tune in to a radio station. | No""",
)
