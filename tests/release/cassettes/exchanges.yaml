# Recorded by commit 5b40a9d from a scripted server, not a real model. Never regenerated.
looptape: 1
replies: []

exchanges:
  - request:
      method: POST
      path: /v1/embeddings
      json:
        model: text-embedding-3-small
        input: Tromsø
        dimensions: 4
        encoding_format: base64
    response:
      status: 200
      headers: {content-type: application/json, x-request-id: req_1ba6b739a400434a48bc125d256ab5f7}
      json:
        object: list
        data: [{object: embedding, index: 0, embedding: CuAlvwq1xT7C6AO/D1LQvg==}]
        model: text-embedding-3-small
        usage: {prompt_tokens: 3, total_tokens: 3}

  - request:
      method: POST
      path: /v1/files
      parts:
        - {name: purpose, text: user_data}
        - name: file
          sha256: c5cb81455e3a5db64e001d0e010008e34060722a72842ae24cb25d483f3461ae
    response:
      status: 200
      headers: {content-type: application/json, x-request-id: req_1458ab3b4089efe96f2c09ba17185f48}
      json:
        id: file-DTMkFSdtV6fLCWqi27I4Z5
        object: file
        created_at: 1798282451
        bytes: 26
        purpose: user_data
        status: processed
        filename: notes.bin

  - request: {method: GET, path: /v1/files/file-DTMkFSdtV6fLCWqi27I4Z5/content}
    response:
      status: 200
      headers: {content-type: application/octet-stream}
      base64: Zmlyc3QgbGluZQoA/yBzZWNvbmQgbGluZQo=
