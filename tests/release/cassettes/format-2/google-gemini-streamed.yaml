looptape: 2
vary:
  uuids: true
  clock: ['2026-12-30T08:02:30+00:00/2026-12-30T08:02:31+00:00']
  fields: [labels]
replies:
  - tool_use:
      name: close_ticket
      input: {ticket: 5fb6c53d-5238-47d1-b8cb-dcbfe52561c9, token: '[redacted]'}
      id: fhvauugh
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
              - text: Close ticket 5fb6c53d-5238-47d1-b8cb-dcbfe52561c9 with the token [redacted] please.
            role: user
    recorded:
      headers: {x-request-id: 317e11b83e19bc6c38bb8198bbba3eb9}
      seconds: [0.0, 0.0]
      body: '{"candidates":[{"content":{"parts":[{"functionCall":{"name":"","args":{},"id":""},"thoughtSignature":"Ep+/NqE6f31NlhbA8paxSMv6NZCUZQCFnE4YSgSt57Mhk1ALzMrf4MtyWG5+AmzDEIB1YekoiB2oopW80TziBIxYpkpK/gSN2VqYPqHhk3qVN3cizjtIlX/jGrLHllt0FA=="}],"role":"model"},"index":0,"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":41,"candidatesTokenCount":17,"totalTokenCount":58},"modelVersion":"gemini-3.6-flash","responseId":"yv9gOVWV08OdmDIwySkQhh5"}'
      checksum: 23c5d44b
      events: '[{"candidates":[{"content":{"$":["candidates",0,"content"]},"index":0}],"usageMetadata":{"$":["usageMetadata"]},"modelVersion":"gemini-3.6-flash","responseId":{"$":["responseId"]}},{"candidates":[{"content":{"parts":[{"text":""}],"role":"model"},"finishReason":"STOP","index":0}],"usageMetadata":{"$":["usageMetadata"]},"modelVersion":"gemini-3.6-flash","responseId":{"$":["responseId"]}}]'

  - text: Ticket 5fb6c53d-5238-47d1-b8cb-dcbfe52561c9 is closed.
    usage: {input_tokens: 73, output_tokens: 11}
    request:
      call: 2
      continues: 1
      body:
        contents:
          - parts:
              - functionResponse: {id: fhvauugh, name: close_ticket, response: {result: closed in Tromsø}}
            role: user
    recorded:
      headers: {x-request-id: f3be9821cde18a8c76a5d2d59a210ea3}
      seconds: [0.0, 0.0]
      body: '{"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"Ep+/m7HWBxHpCcP8U7hhnSJXN1xDF1h7p1Q7Xd9UsfFYK5z91W4ilWrqujWrNaDEdygyzu4gwCSzcyyPDnoRo/SOPe3PZLAA4lUiUjIlRb1EoB5PcAeY/zuYg8qEerve0g=="}],"role":"model"},"index":0,"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":73,"candidatesTokenCount":11,"totalTokenCount":84},"modelVersion":"gemini-3.6-flash","responseId":"ZgaH410wPbbs68sNiwO8jzR"}'
      checksum: 520d8d84
      events: '[{"candidates":[{"content":{"parts":[{"text":{"$":["candidates",0,"content","parts",0,"text"],"cuts":[0,6,23,39,43,46,54]}}],"role":"model"},"index":0}],"usageMetadata":{"$":["usageMetadata"]},"modelVersion":"gemini-3.6-flash","responseId":{"$":["responseId"]}},{"candidates":[{"content":{"parts":[{"text":{"$":["candidates",0,"content","parts",0,"text"],"cuts":[54,54]},"thoughtSignature":{"$":["candidates",0,"content","parts",0,"thoughtSignature"]}}],"role":"model"},"finishReason":"STOP","index":0}],"usageMetadata":{"$":["usageMetadata"]},"modelVersion":"gemini-3.6-flash","responseId":{"$":["responseId"]}}]'
