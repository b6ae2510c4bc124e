looptape: 2
vary:
  uuids: true
  clock: ['2026-12-30T08:02:30+00:00/2026-12-30T08:02:31+00:00']
  fields: [labels]
replies:
  - tool_use:
      name: close_ticket
      input: {ticket: 0207b253-412c-42d1-bcad-cc210bf9c111, token: '[redacted]'}
      id: balx0pi2
    usage: {input_tokens: 41, output_tokens: 17}
    request:
      call: 1
      api: google-gemini
      body:
        tools:
          - functionDeclarations:
              - description: Close a ticket.
                name: close_ticket
                parametersJsonSchema:
                  title: close_ticket
                  type: object
                  properties: {ticket: {type: string}, token: {type: string}}
                  required: [ticket, token]
                  additionalProperties: false
        generationConfig: {maxOutputTokens: 1024}
        model: gemini-3.6-flash
        contents:
          - parts:
              - text: Close ticket 0207b253-412c-42d1-bcad-cc210bf9c111 with the token [redacted] please.
            role: user
    recorded:
      headers: {x-request-id: 317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.01, 0]
      body: '{"candidates":[{"content":{"parts":[{"functionCall":{"name":"","args":{},"id":""},"thoughtSignature":"Ep+/nQOJoZPbRPOuzkDj1B70XU3DzajG0hpz55Myjs+1Cfm9nfwt772NpGZaTylizaYi3S2JpJTBAtHw349zkHjdHKq3UEO3jpQ8vOUrkwkdcWhWd8iS11ULjS1fRRxSRQ=="}],"role":"model"},"finishReason":"STOP","index":0}],"usageMetadata":{"promptTokenCount":41,"candidatesTokenCount":17,"totalTokenCount":58},"modelVersion":"gemini-3.6-flash","responseId":"Ih7l4VwUgKeld5pH4DKJJ4U"}'

  - text: Ticket 0207b253-412c-42d1-bcad-cc210bf9c111 is closed.
    usage: {input_tokens: 73, output_tokens: 11}
    request:
      call: 2
      continues: 1
      body:
        contents:
          - parts:
              - functionResponse: {id: balx0pi2, name: close_ticket, response: {result: closed in Tromsø}}
            role: user
    recorded:
      headers: {x-request-id: f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.01, 0]
      body: '{"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"Ep+/ohe/j6q+wR2CocFTomz+OJ+V+VLI+eDE6pa47zDOfMfP+ubNbhJL4cvPePFk7h92IWXpZOWY44pWO1TDaN0/i5LcHkkwHw5zdTK5AE+ZsUF69F7RYrcAPtcoDhJFyA=="}],"role":"model"},"finishReason":"STOP","index":0}],"usageMetadata":{"promptTokenCount":73,"candidatesTokenCount":11,"totalTokenCount":84},"modelVersion":"gemini-3.6-flash","responseId":"RTmZPmEONR9YyZH53u31C2a"}'
