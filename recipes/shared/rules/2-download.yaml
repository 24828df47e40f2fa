# The network, and Hugging Face.
format: 1
rules:
  - kind: network-failure
    title: A download failed on the network
    stages: [install, download]
    match:
      - "curl: (5)"
      - "curl: (6)"
      - "curl: (7)"
      - "curl: (18)"
      - "curl: (28)"
      - "curl: (35)"
      - "curl: (52)"
      - "curl: (56)"
      - "curl: (60)"
      - "curl: (92)"
      - Max retries exceeded with url
      - Temporary failure in name resolution
      - Name or service not known
      - nodename nor servname provided
      - No address associated with hostname
      - getaddrinfo failed
      - Could not resolve host
      - unable to resolve host address
      - Network is unreachable
      - No route to host
      - CERTIFICATE_VERIFY_FAILED
      - Tunnel connection failed
      - Read timed out
      - Connection timed out
      - The read operation timed out
      - "Connection broken: "
      - IncompleteRead(
      - ContentTooShortError
      - peer closed connection without sending complete message body
      - Size of downloaded artifact does not match content-length header
      - "error: incomplete-download"
      - <urlopen error
      - httpx.ConnectError
      - httpx.ConnectTimeout
      - httpx.ReadTimeout
      - error sending request for url
      - CAS service error
      - CAS Client Error
      - 429 Client Error
      - "requests.exceptions.HTTPError: * Server Error: * for url: http*/resolve/"
      - "Server Error: * for url"
      - "HTTPError: HTTP Error 5"
      - "HTTPError: HTTP Error 429"
      - "ERROR: HTTP error 5* while getting"
      - "returned error: 429"
      - "returned error: 50"
      - Connection reset by peer
      - Connection refused
      - Remote end closed connection
      - We couldn't connect to 'http
      - Please check your connection and try again
      - Please check your internet connection
    hints:
      - Retrying (Retry(total=0,
      - Could not fetch URL
    example: "curl: (6) Could not resolve host: huggingface.co"
    meaning: >-
      The other side could not be reached, was overloaded or broke off. This says nothing about the commands
      themselves.
    advice: >-
      Try again. Behind a proxy, set `HTTPS_PROXY`, and for a certificate error
      point `SSL_CERT_FILE` and `REQUESTS_CA_BUNDLE` at your organisation's certificates.
    links:
      Certificates and pip: https://pip.pypa.io/en/stable/topics/https-certificates/
    cases:
      - &moved
        title: a server was fetching AMD's prebuilt files
        when: [sharkpublic.blob, shortfin_apps/sd, shortfin_apps/flux, iree/build/net_actions]
        advice: >-
          Try again, and check any proxy. AMD has moved these files since 3.9.0, so if it remains, choose "Export and
          compile" on the model's page, which needs none of them.
        links:
          SHARK's issues: https://github.com/nod-ai/amd-shark-ai/issues
      - title: Hugging Face's Xet storage failed
        within: message
        when: [CAS service error, CAS Client Error]
        advice: >-
          Try again; `hf download` goes on where it stopped. If it remains, upgrade `hf_xet`, or set
          `HF_HUB_DISABLE_XET=1` to download over plain HTTP.
        links: &variables
          huggingface_hub's variables: https://huggingface.co/docs/huggingface_hub/package_reference/environment_variables

  - kind: gated-repo
    title: The model is gated on Hugging Face
    stages: download
    match:
      - "GatedRepoError: "
      - Cannot access gated repo
      - You are trying to access a gated repo
      - Access to model * is restricted
      - Access denied. This repository requires approval
      - Your request to access model * is awaiting
      - enable access to public gated repositories
    example: "huggingface_hub.errors.GatedRepoError: 401 Client Error."
    meaning: >-
      The model's owner gives the files only to accounts that have accepted its licence. 401 means that no valid token
      was sent; 403, that the account has no access yet.
    advice: >-
      Accept the licence on the model's page and wait for approval. Then set `HF_TOKEN` to a token of that account
      that may read gated repositories, or run `hf auth login`.
    links:
      Gated models: https://huggingface.co/docs/hub/models-gated
    details:
      repository: huggingface\.co/([\w.-]+/[\w.-]+)/resolve

  - kind: download-not-found
    title: The repository or file does not exist
    stages: download
    because_of: [gated-repo, index-refuses-file]
    match:
      - "RepositoryNotFoundError: "
      - "RevisionNotFoundError: "
      - "errors.EntryNotFoundError: "
      - "RemoteEntryNotFoundError: "
      - Repository Not Found for url
      - Entry Not Found for url
      - is not a local folder and is not a valid model identifier
      - "404 Client Error: "
      - "HTTP Error 404: "
      - "returned error: 404"
      - "ERROR 404: Not Found"
      - "HFValidationError: "
      - does not appear to have a file named
    example: "huggingface_hub.errors.RepositoryNotFoundError: 401 Client Error."
    meaning: The server answered, and has nothing at that address.
    advice: Check the address in a browser. The file may have moved, or a variable in its path may be unset.
    links: &statuses
      HTTP's status codes: https://developer.mozilla.org/docs/Web/HTTP/Status
    cases:
      - title: a local folder was meant
        when: [HFValidationError, is not a local folder]
        advice: >-
          A path that does not exist is taken for a repository's name. Check the path and the current folder; a
          repository is written `owner/name`.
        links: &downloading
          Downloading from Hugging Face: https://huggingface.co/docs/huggingface_hub/guides/download
      - *moved
      - title: transformers finds no weights in the repository
        within: message
        when: does not appear to have a file named
        meaning: The repository or folder is there, without the file that this version of the library looks for.
        advice: >-
          Look at its list of files. For `.safetensors`, upgrade transformers and safetensors; for a subfolder, give
          `subfolder`. A local copy may be incomplete.
        links: *downloading
      - title: the server is Hugging Face
        when: &hub [
          huggingface, hf.co/, hf download, HfHubHTTPError, RepositoryNotFound, RevisionNotFound, EntryNotFound,
          Repository Not Found, Entry Not Found, Invalid user token, LocalTokenNotFound,
        ]
        meaning: Hugging Face has nothing at that address, or the repository is private and your token may not see it.
        advice: >-
          Check the spelling of the repository, revision and file in a browser, and give a token if the repository is
          private.
        links: *downloading

  - kind: unauthorized
    title: The server refuses the credentials
    stages: download
    because_of: [gated-repo, download-not-found, index-refuses-file]
    match:
      - "401 Client Error: "
      - "403 Client Error: "
      - "403 Forbidden: "
      - Client error '401 Unauthorized'
      - Client error '403 Forbidden'
      - "HTTP Error 401: "
      - "HTTP Error 403: "
      - "returned error: 401"
      - "returned error: 403"
      - Invalid user token
      - "LocalTokenNotFoundError: "
    example: "huggingface_hub.errors.HfHubHTTPError: 401 Client Error: Unauthorized for url: https://huggingface.co/api/whoami-v2"
    meaning: The credentials are missing, have expired or may not read this.
    advice: Check the address and the credentials for that server. A proxy can answer so too, as can a link that expired.
    links: *statuses
    cases:
      - *moved
      - title: the server is Hugging Face
        when: *hub
        advice: Check the token with `hf auth whoami`. `HF_TOKEN` overrides a saved login, so unset it if it is old.
        links:
          Access tokens: https://huggingface.co/docs/hub/security-tokens

  - kind: hub-setting
    title: A variable of huggingface_hub stops the download
    stages: download
    because_of: disk-full
    match:
      - while downloading using `hf_transfer`
      - "'hf_transfer' package is not available"
      - "OfflineModeIsEnabled: "
      - outgoing traffic has been disabled
    example: "RuntimeError: An error occurred while downloading using `hf_transfer`."
    meaning: The optional downloader `hf_transfer` is switched on, and is missing or failed. It hides the reason.
    advice: >-
      Run `export HF_HUB_ENABLE_HF_TRANSFER=0` and download again. That is slower, goes on where it stopped, and names
      a fault of the network or the disk.
    links: *variables
    cases:
      - title: it is offline
        within: message
        when: [OfflineModeIsEnabled, outgoing traffic]
        meaning: The file is not in the cache, and huggingface_hub was told to stay off the network.
        advice: Unset `HF_HUB_OFFLINE` and `TRANSFORMERS_OFFLINE`, and leave out `local_files_only`, for one download.
