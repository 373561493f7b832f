# One actor says two harmless things, first levelly and then sadly. Needs CREMA-D.
turns:
  - corpus: speech/crema-d/audio/1058_IEO_NEU_XX
    expect: {mismatch: false}
  - corpus: speech/crema-d/audio/1058_IEO_SAD_HI
    expect: {mismatch: true, expression: gentle, reply: sound a little low}
  - corpus: speech/crema-d/audio/1058_TAI_SAD_XX
    expect: {expression: gentle}
