phrases:
  greeting: 'Zoë, a café is $5. ^call(ALMotion.rest()) $key=1 \audio=a\'
