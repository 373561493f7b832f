# Model-written.
tools:
  - function:
      name: set_alarm
      description: Set a wake-up alarm, using the 24-hour clock.
      parameters: {type: object, properties: {hour: {type: integer}, minute: {type: integer}}, required: [hour, minute]}
  - function:
      name: phone_contact
      description: Phone someone by name.
      parameters: {type: object, properties: {name: {type: string}}, required: [name]}
  - function:
      name: tilt_bed
      description: Raise or lower the head of the bed.
      parameters: {type: object, properties: {direction: {type: string, enum: [raise, lower]}}, required: [direction]}
  - function:
      name: switch_fan
      description: Turn the bedside fan on or off.
      parameters: {type: object, properties: {state: {type: string, enum: ["on", "off"]}}, required: [state]}
  - function:
      name: get_time
      description: Find out the current time and day.
      parameters: {type: object, properties: {}, required: []}
