openapi: 3.1.0
info:
  title: pixgauge
  version: 0.1.0
  summary: Exact image measurements over HTTP
  description: |
    Each operation is `POST /v1/NAME`. Send one image as the body, or any number as multipart parts
    or as base64 in JSON. The format is read from the bytes.

    Every query parameter may be a multipart field or a JSON member instead. Lists have commas, or
    are JSON arrays. Choices ignore letter case. x runs right and y down, from 0.

    In a batch each image fails by itself: the status is 200, its result has `error`, and `failed`
    counts such entries. Integers are printed in full and may pass 2^53.
servers:
  - url: /
security: [{key: []}, {}]
tags:
  - {name: Operations, description: Measure images.}
  - {name: Store, description: "Keep images, and follow jobs."}
  - {name: Service, description: Ask about the daemon.}

paths:
  /v1/minmax:
    post:
      operationId: minmax
      tags: [Operations]
      summary: The extremes of each channel, how often they occur and where
      parameters:
        - $ref: '#/components/parameters/max_locations'
        - $ref: '#/components/parameters/alpha'
        - $ref: '#/components/parameters/nodata'
        - $ref: '#/components/parameters/roi'
        - $ref: '#/components/parameters/color'
        - $ref: '#/components/parameters/orientation'
        - $ref: '#/components/parameters/jpeg'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/width'
        - $ref: '#/components/parameters/height'
        - $ref: '#/components/parameters/channels'
        - $ref: '#/components/parameters/dtype'
        - $ref: '#/components/parameters/stride'
        - $ref: '#/components/parameters/image_id'
        - $ref: '#/components/parameters/mask_id'
        - $ref: '#/components/parameters/Prefer'
      requestBody: {$ref: '#/components/requestBodies/Reduce'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '202': {$ref: '#/components/responses/Accepted'}
        '414': {$ref: '#/components/responses/LongRequestLine'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/histogram:
    post:
      operationId: histogram
      tags: [Operations]
      summary: Counts of each channel's samples, in equal or uneven bins
      parameters:
        - $ref: '#/components/parameters/bins'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/edges'
        - $ref: '#/components/parameters/last_bin'
        - $ref: '#/components/parameters/outliers'
        - $ref: '#/components/parameters/alpha'
        - $ref: '#/components/parameters/nodata'
        - $ref: '#/components/parameters/roi'
        - $ref: '#/components/parameters/color'
        - $ref: '#/components/parameters/orientation'
        - $ref: '#/components/parameters/jpeg'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/width'
        - $ref: '#/components/parameters/height'
        - $ref: '#/components/parameters/channels'
        - $ref: '#/components/parameters/dtype'
        - $ref: '#/components/parameters/stride'
        - $ref: '#/components/parameters/image_id'
        - $ref: '#/components/parameters/mask_id'
        - $ref: '#/components/parameters/Prefer'
      requestBody: {$ref: '#/components/requestBodies/Reduce'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '202': {$ref: '#/components/responses/Accepted'}
        '414': {$ref: '#/components/responses/LongRequestLine'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/stats:
    post:
      operationId: stats
      tags: [Operations]
      summary: Sums, mean, deviation, norms and percentiles of each channel
      parameters:
        - $ref: '#/components/parameters/percentiles'
        - $ref: '#/components/parameters/alpha'
        - $ref: '#/components/parameters/nodata'
        - $ref: '#/components/parameters/roi'
        - $ref: '#/components/parameters/color'
        - $ref: '#/components/parameters/orientation'
        - $ref: '#/components/parameters/jpeg'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/width'
        - $ref: '#/components/parameters/height'
        - $ref: '#/components/parameters/channels'
        - $ref: '#/components/parameters/dtype'
        - $ref: '#/components/parameters/stride'
        - $ref: '#/components/parameters/image_id'
        - $ref: '#/components/parameters/mask_id'
        - $ref: '#/components/parameters/Prefer'
      requestBody: {$ref: '#/components/requestBodies/Reduce'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '202': {$ref: '#/components/responses/Accepted'}
        '414': {$ref: '#/components/responses/LongRequestLine'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/profile:
    post:
      operationId: profile
      tags: [Operations]
      summary: A number for each row or column of each channel
      parameters:
        - $ref: '#/components/parameters/axis'
        - $ref: '#/components/parameters/reduce'
        - $ref: '#/components/parameters/alpha'
        - $ref: '#/components/parameters/nodata'
        - $ref: '#/components/parameters/roi'
        - $ref: '#/components/parameters/color'
        - $ref: '#/components/parameters/orientation'
        - $ref: '#/components/parameters/jpeg'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/width'
        - $ref: '#/components/parameters/height'
        - $ref: '#/components/parameters/channels'
        - $ref: '#/components/parameters/dtype'
        - $ref: '#/components/parameters/stride'
        - $ref: '#/components/parameters/image_id'
        - $ref: '#/components/parameters/mask_id'
        - $ref: '#/components/parameters/Prefer'
      requestBody: {$ref: '#/components/requestBodies/Reduce'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '202': {$ref: '#/components/responses/Accepted'}
        '414': {$ref: '#/components/responses/LongRequestLine'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/sharpness:
    post:
      operationId: sharpness
      tags: [Operations]
      summary: How sharp each channel is
      parameters:
        - $ref: '#/components/parameters/alpha'
        - $ref: '#/components/parameters/nodata'
        - $ref: '#/components/parameters/roi'
        - $ref: '#/components/parameters/color'
        - $ref: '#/components/parameters/orientation'
        - $ref: '#/components/parameters/jpeg'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/width'
        - $ref: '#/components/parameters/height'
        - $ref: '#/components/parameters/channels'
        - $ref: '#/components/parameters/dtype'
        - $ref: '#/components/parameters/stride'
        - $ref: '#/components/parameters/image_id'
        - $ref: '#/components/parameters/mask_id'
        - $ref: '#/components/parameters/Prefer'
      requestBody: {$ref: '#/components/requestBodies/Reduce'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '202': {$ref: '#/components/responses/Accepted'}
        '414': {$ref: '#/components/responses/LongRequestLine'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/compare:
    post:
      operationId: compare
      tags: [Operations]
      summary: How each image differs from a reference
      parameters:
        - $ref: '#/components/parameters/tolerance'
        - $ref: '#/components/parameters/peak'
        - $ref: '#/components/parameters/alpha'
        - $ref: '#/components/parameters/nodata'
        - $ref: '#/components/parameters/roi'
        - $ref: '#/components/parameters/color'
        - $ref: '#/components/parameters/orientation'
        - $ref: '#/components/parameters/jpeg'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/width'
        - $ref: '#/components/parameters/height'
        - $ref: '#/components/parameters/channels'
        - $ref: '#/components/parameters/dtype'
        - $ref: '#/components/parameters/stride'
        - $ref: '#/components/parameters/image_id'
        - $ref: '#/components/parameters/mask_id'
        - $ref: '#/components/parameters/reference_id'
        - $ref: '#/components/parameters/Prefer'
      requestBody: {$ref: '#/components/requestBodies/Compare'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '202': {$ref: '#/components/responses/Accepted'}
        '414': {$ref: '#/components/responses/LongRequestLine'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/match:
    post:
      operationId: match
      tags: [Operations]
      summary: Where each template is in each image
      parameters:
        - $ref: '#/components/parameters/method'
        - $ref: '#/components/parameters/border'
        - $ref: '#/components/parameters/template_background'
        - $ref: '#/components/parameters/threshold'
        - $ref: '#/components/parameters/max_hits'
        - $ref: '#/components/parameters/max_overlap'
        - $ref: '#/components/parameters/scales'
        - $ref: '#/components/parameters/angles'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/subpixel'
        - $ref: '#/components/parameters/output'
        - $ref: '#/components/parameters/roi'
        - $ref: '#/components/parameters/color'
        - $ref: '#/components/parameters/orientation'
        - $ref: '#/components/parameters/jpeg'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/width'
        - $ref: '#/components/parameters/height'
        - $ref: '#/components/parameters/channels'
        - $ref: '#/components/parameters/dtype'
        - $ref: '#/components/parameters/stride'
        - $ref: '#/components/parameters/image_id'
        - $ref: '#/components/parameters/template_id'
        - $ref: '#/components/parameters/template_mask_id'
        - $ref: '#/components/parameters/Prefer'
      requestBody: {$ref: '#/components/requestBodies/Match'}
      responses:
        '200': {$ref: '#/components/responses/Matches'}
        '202': {$ref: '#/components/responses/Accepted'}
        '414': {$ref: '#/components/responses/LongRequestLine'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/analyze:
    post:
      operationId: analyze
      tags: [Operations]
      summary: Several operations from one upload and one decoding
      description: It takes the parameters and images of the operations in `ops`, and answers in JSON only.
      parameters:
        - $ref: '#/components/parameters/ops'
        - $ref: '#/components/parameters/max_locations'
        - $ref: '#/components/parameters/bins'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/edges'
        - $ref: '#/components/parameters/last_bin'
        - $ref: '#/components/parameters/outliers'
        - $ref: '#/components/parameters/percentiles'
        - $ref: '#/components/parameters/axis'
        - $ref: '#/components/parameters/reduce'
        - $ref: '#/components/parameters/tolerance'
        - $ref: '#/components/parameters/peak'
        - $ref: '#/components/parameters/method'
        - $ref: '#/components/parameters/border'
        - $ref: '#/components/parameters/template_background'
        - $ref: '#/components/parameters/threshold'
        - $ref: '#/components/parameters/max_hits'
        - $ref: '#/components/parameters/max_overlap'
        - $ref: '#/components/parameters/scales'
        - $ref: '#/components/parameters/angles'
        - $ref: '#/components/parameters/search'
        - $ref: '#/components/parameters/subpixel'
        - $ref: '#/components/parameters/output'
        - $ref: '#/components/parameters/alpha'
        - $ref: '#/components/parameters/nodata'
        - $ref: '#/components/parameters/roi'
        - $ref: '#/components/parameters/color'
        - $ref: '#/components/parameters/orientation'
        - $ref: '#/components/parameters/jpeg'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/width'
        - $ref: '#/components/parameters/height'
        - $ref: '#/components/parameters/channels'
        - $ref: '#/components/parameters/dtype'
        - $ref: '#/components/parameters/stride'
        - $ref: '#/components/parameters/image_id'
        - $ref: '#/components/parameters/mask_id'
        - $ref: '#/components/parameters/reference_id'
        - $ref: '#/components/parameters/template_id'
        - $ref: '#/components/parameters/template_mask_id'
        - $ref: '#/components/parameters/Prefer'
      requestBody: {$ref: '#/components/requestBodies/Analyze'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '202': {$ref: '#/components/responses/Accepted'}
        '414': {$ref: '#/components/responses/LongRequestLine'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/images:
    post:
      operationId: storeImages
      tags: [Store]
      summary: Decode images and keep them, for the parameters that end in `_id`
      parameters:
        - $ref: '#/components/parameters/ttl'
        - $ref: '#/components/parameters/orientation'
        - $ref: '#/components/parameters/jpeg'
        - $ref: '#/components/parameters/page'
        - $ref: '#/components/parameters/width'
        - $ref: '#/components/parameters/height'
        - $ref: '#/components/parameters/channels'
        - $ref: '#/components/parameters/dtype'
        - $ref: '#/components/parameters/stride'
      requestBody: {$ref: '#/components/requestBodies/Store'}
      responses:
        '201':
          description: A result for each image, in the order sent.
          headers:
            Location:
              description: The path of the image, if there is only one.
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/StoredImages'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/images/{id}:
    parameters:
      - $ref: '#/components/parameters/id'
    get:
      operationId: describeImage
      tags: [Store]
      summary: What a stored image is and when it expires, without renewing it
      responses:
        '200':
          description: The image is stored.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/StoredImage'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteImage
      tags: [Store]
      summary: Delete a stored image; requests and jobs that are using it go on
      responses:
        '204':
          description: It is deleted.
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/jobs/{id}:
    parameters:
      - $ref: '#/components/parameters/id'
    get:
      operationId: getJob
      tags: [Store]
      summary: A job's status, progress and outcome
      responses:
        '200': {$ref: '#/components/responses/Job'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: cancelJob
      tags: [Store]
      summary: Cancel a job, unless it has ended
      responses:
        '200': {$ref: '#/components/responses/Job'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /v1/info:
    get:
      operationId: info
      tags: [Service]
      summary: The version, backend, formats and limits
      responses:
        '200':
          description: What this daemon is and does.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Info'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /metrics:
    get:
      operationId: metrics
      tags: [Service]
      summary: Counts, times and memory, for Prometheus
      responses:
        '200':
          description: Prometheus's text format.
          content:
            text/plain: {}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /healthz:
    get:
      operationId: health
      tags: [Service]
      summary: Whether the backend works; if not, restart the daemon
      security: []
      responses:
        '200': {$ref: '#/components/responses/Ok'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /readyz:
    get:
      operationId: readiness
      tags: [Service]
      summary: Whether to send work here
      security: []
      responses:
        '200': {$ref: '#/components/responses/Ok'}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /openapi.yaml:
    get:
      operationId: openapi
      tags: [Service]
      summary: This document
      security: []
      responses:
        '200':
          description: OpenAPI 3.1.
          content: {application/yaml: {}}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

  /:
    get:
      operationId: playground
      tags: [Service]
      summary: A page on which to try the operations
      security: []
      responses:
        '200':
          description: The page. It loads its parts from `/page/` and `/samples/`.
          content: {text/html: {}}
        4XX: {$ref: '#/components/responses/Problem'}
        5XX: {$ref: '#/components/responses/Problem'}

components:
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: Needed if the daemon was started with a key.

  parameters:
    roi:
      name: roi
      in: query
      description: Only the rectangle x, y, width, height, which must lie inside the image. Positions in the reply still count from the image's corner.
      explode: false
      schema: {type: array, items: {type: integer, minimum: 0, maximum: 4294967295}, minItems: 4, maxItems: 4}
      example: [0, 0, 2, 2]
    color:
      name: color
      in: query
      description: With `gray`, measure the luma of a grey or RGB image, without alpha.
      schema: {type: string, enum: [keep, gray], default: keep}
    orientation:
      name: orientation
      in: query
      description: With `stored`, ignore the EXIF or TIFF orientation.
      schema: {type: string, enum: [upright, stored], default: upright}
    jpeg:
      name: jpeg
      in: query
      description: With `fast`, the GPU may decode a JPEG, and samples can differ by a few levels.
      schema: {type: string, enum: [exact, fast], default: exact}
    page:
      name: page
      in: query
      description: The page of a TIFF.
      schema: {type: integer, minimum: 0, maximum: 4294967295, default: 0}
    width:
      name: width
      in: query
      description: Makes each image raw samples, little-endian and interleaved, with this many pixels in a row.
      schema: {type: integer, minimum: 1, maximum: 4294967295}
    height:
      name: height
      in: query
      description: The rows of raw samples.
      schema: {type: integer, minimum: 1, maximum: 4294967295}
    channels:
      name: channels
      in: query
      description: The channels of raw samples, 1 by default. Only the names declare alpha.
      schema:
        oneOf:
          - {type: integer, minimum: 1, maximum: 64}
          - {type: string, enum: [rgb, rgba, bgr, bgra]}
    dtype:
      name: dtype
      in: query
      description: The type of raw samples, `u8` by default.
      schema: {$ref: '#/components/schemas/SampleType'}
    stride:
      name: stride
      in: query
      description: Bytes from one row of raw samples to the next. By default rows have no gaps.
      schema: {type: integer, minimum: 1, maximum: 4294967295}
    alpha:
      name: alpha
      in: query
      description: With `mask`, leave out fully transparent pixels and the alpha channel.
      schema: {type: string, enum: [channel, mask], default: channel}
    nodata:
      name: nodata
      in: query
      description: Leave out samples of this value. It defaults to a TIFF's GDAL_NODATA, which `none` ignores.
      schema:
        oneOf:
          - {type: number}
          - {type: string, enum: [none]}
    image_id:
      name: image_id
      in: query
      description: Stored images, which follow the uploaded ones.
      explode: false
      schema: {type: array, items: {$ref: '#/components/schemas/Id'}, minItems: 1, maxItems: 10000}
    template_id:
      name: template_id
      in: query
      description: Stored images as templates, which follow the uploaded ones.
      explode: false
      schema: {type: array, items: {$ref: '#/components/schemas/Id'}, minItems: 1, maxItems: 4096}
    template_mask_id:
      name: template_mask_id
      in: query
      description: Stored images as templates' masks, which follow the uploaded ones.
      explode: false
      schema: {type: array, items: {$ref: '#/components/schemas/Id'}, minItems: 1, maxItems: 4096}
    mask_id:
      name: mask_id
      in: query
      description: A stored image as the mask.
      schema: {$ref: '#/components/schemas/Id'}
    reference_id:
      name: reference_id
      in: query
      description: A stored image as the reference.
      schema: {$ref: '#/components/schemas/Id'}
    ttl:
      name: ttl
      in: query
      description: Seconds that each image is kept after its last use.
      schema: {type: number, minimum: 0.001, maximum: 31536000, default: 3600}
    id:
      name: id
      in: path
      required: true
      schema: {$ref: '#/components/schemas/Id'}
    Prefer:
      name: Prefer
      in: header
      description: With `respond-async`, the answer is 202 and the work becomes a job.
      schema: {type: string}
    ops:
      name: ops
      in: query
      description: The operations to run.
      explode: false
      schema:
        type: array
        items: {type: string, enum: [minmax, histogram, stats, profile, sharpness, compare, match]}
        minItems: 1
        maxItems: 16
        default: [minmax, histogram, stats]
    max_locations:
      name: max_locations
      in: query
      description: How many places to list for each extreme, in row order.
      schema: {type: integer, minimum: 0, maximum: 1000000, default: 1}
    bins:
      name: bins
      in: query
      description: The number of equal bins.
      schema: {type: integer, minimum: 1, maximum: 65536, default: 256}
    range:
      name: range
      in: query
      description: '`low,high`, or `data` for each channel''s own extremes. The default is the whole type for 8-bit samples, and otherwise `data`.'
      schema: {type: string}
      example: '0,256'
    edges:
      name: edges
      in: query
      description: Rising bin edges, in place of `bins` and `range`.
      explode: false
      schema: {type: array, items: {type: number}, minItems: 2, maxItems: 65537}
    last_bin:
      name: last_bin
      in: query
      description: With `open`, a sample equal to the top of the range counts in `above`, as in OpenCV.
      schema: {type: string, enum: [closed, open], default: closed}
    outliers:
      name: outliers
      in: query
      description: With `clamp`, `below` and `above` are also added to the end bins.
      schema: {type: string, enum: [count, clamp], default: count}
    percentiles:
      name: percentiles
      in: query
      description: For each p, the sample of rank max(1, ceil(p * n / 100)).
      explode: false
      schema: {type: array, items: {type: number, minimum: 0, maximum: 100}, minItems: 1, maxItems: 1001}
      example: [2, 50, 98]
    axis:
      name: axis
      in: query
      description: Whether there is a value for each row or for each column.
      schema: {type: string, enum: [rows, columns], default: rows}
    reduce:
      name: reduce
      in: query
      description: How a row or column becomes one value.
      schema: {type: string, enum: [mean, sum, min, max], default: mean}
    tolerance:
      name: tolerance
      in: query
      description: A difference up to this is no change.
      schema: {type: number, minimum: 0, default: 0}
    peak:
      name: peak
      in: query
      description: For `psnr`. It defaults to the type's range, and to 1 for floats.
      schema: {type: number, exclusiveMinimum: 0}
    method:
      name: method
      in: query
      description: The score. High is best for `zncc`, `ncc`, `ccoeff` and `ccorr`, and low for the others.
      schema:
        type: string
        enum: [zncc, ncc, ccoeff, ccorr, ssd, ssd_normed, zssd, lssd, sad, zsad, lsad, shd,
               TM_CCOEFF_NORMED, TM_CCORR_NORMED, TM_CCOEFF, TM_CCORR, TM_SQDIFF, TM_SQDIFF_NORMED]
        default: zncc
    border:
      name: border
      in: query
      description: How far the template may hang over the edges, where the image counts as zero.
      schema: {type: string, enum: [valid, same, full, extend], default: valid}
    template_background:
      name: template_background
      in: query
      description: Lay a template with alpha over this colour, RRGGBB, and compare all of it.
      schema: {type: string, pattern: '^#?[0-9a-fA-F]{6}$'}
      example: ffffff
    threshold:
      name: threshold
      in: query
      description: List as `hits` the objects that score at least as well as this.
      schema: {type: number}
      example: 0.9
    max_hits:
      name: max_hits
      in: query
      description: List up to this many `hits`, best first. With a `threshold` the default is 100.
      schema: {type: integer, minimum: 1, maximum: 10000}
    max_overlap:
      name: max_overlap
      in: query
      description: A hit is dropped if its box's intersection over union with a better hit's is more than this.
      schema: {type: number, minimum: 0, maximum: 1, default: 0.25}
    scales:
      name: scales
      in: query
      description: Sizes to try, from 0.01 to 100, as a list or `from:to:step`. Times `angles`, up to 4,096 poses.
      schema: {type: string, default: '1'}
      example: '1:2:0.25'
    angles:
      name: angles
      in: query
      description: Degrees counter-clockwise to try, from -720 to 720, as a list or `from:to:step`.
      schema: {type: string, default: '0'}
      example: '0:357:3'
    search:
      name: search
      in: query
      description: '`pyramid` goes from coarse to fine. It is much faster for many poses and can miss; its scores are exact.'
      schema: {type: string, enum: [exhaustive, pyramid], default: exhaustive}
    subpixel:
      name: subpixel
      in: query
      description: Refine `center` between the pixels, and `angle` and `scale` between their steps.
      schema: {type: boolean, default: false}
    output:
      name: output
      in: query
      description: >-
        `overlay` is a PNG of one image with the hits drawn. For one image, template and pose, `npy`
        is the float64 score map and `heatmap` a PNG of it.
      schema: {type: string, enum: [json, npy, overlay, heatmap], default: json}

  requestBodies:
    Reduce:
      content:
        application/octet-stream:
          schema: {$ref: '#/components/schemas/File'}
        multipart/form-data:
          schema:
            type: object
            properties:
              image: {$ref: '#/components/schemas/Files'}
              mask: {$ref: '#/components/schemas/File'}
        application/json:
          schema:
            type: object
            properties:
              image: {$ref: '#/components/schemas/EncodedFiles'}
              mask: {$ref: '#/components/schemas/EncodedFile'}
          example: {image: UDIgMyAyIDI1NSAzIDkgNCAxIDAgOQo=}
    Store:
      content:
        application/octet-stream:
          schema: {$ref: '#/components/schemas/File'}
        multipart/form-data:
          schema:
            type: object
            properties:
              image: {$ref: '#/components/schemas/Files'}
        application/json:
          schema:
            type: object
            properties:
              image: {$ref: '#/components/schemas/EncodedFiles'}
          example: {image: UDIgMyAyIDI1NSAzIDkgNCAxIDAgOQo=}
    Compare:
      content:
        multipart/form-data:
          schema:
            type: object
            properties:
              image: {$ref: '#/components/schemas/Files'}
              reference: {$ref: '#/components/schemas/File'}
              mask: {$ref: '#/components/schemas/File'}
        application/json:
          schema:
            type: object
            properties:
              image: {$ref: '#/components/schemas/EncodedFiles'}
              reference: {$ref: '#/components/schemas/EncodedFile'}
              mask: {$ref: '#/components/schemas/EncodedFile'}
          example: {image: UDIgMyAyIDI1NSAzIDkgNCAxIDAgOQo=, reference: UDIgMyAyIDI1NSAzIDcgNCAxIDAgOQo=}
    Match:
      content:
        multipart/form-data:
          schema:
            type: object
            properties:
              image: {$ref: '#/components/schemas/Files'}
              template: {$ref: '#/components/schemas/Files'}
              template_mask: {$ref: '#/components/schemas/Files'}
        application/json:
          schema:
            type: object
            properties:
              image: {$ref: '#/components/schemas/EncodedFiles'}
              template: {$ref: '#/components/schemas/EncodedFiles'}
              template_mask: {$ref: '#/components/schemas/EncodedFiles'}
          example: {image: UDIgMyAyIDI1NSAzIDkgNCAxIDAgOQo=, template: UDIgMiAyIDI1NSA5IDQgMCA5Cg==}
    Analyze:
      content:
        application/octet-stream:
          schema: {$ref: '#/components/schemas/File'}
        multipart/form-data:
          schema:
            type: object
            properties:
              image: {$ref: '#/components/schemas/Files'}
              mask: {$ref: '#/components/schemas/File'}
              reference: {$ref: '#/components/schemas/File'}
              template: {$ref: '#/components/schemas/Files'}
              template_mask: {$ref: '#/components/schemas/Files'}
        application/json:
          schema:
            type: object
            properties:
              image: {$ref: '#/components/schemas/EncodedFiles'}
              mask: {$ref: '#/components/schemas/EncodedFile'}
              reference: {$ref: '#/components/schemas/EncodedFile'}
              template: {$ref: '#/components/schemas/EncodedFiles'}
              template_mask: {$ref: '#/components/schemas/EncodedFiles'}
          example: {image: UDIgMyAyIDI1NSAzIDkgNCAxIDAgOQo=}

  headers:
    Server-Timing:
      description: Milliseconds in `decode`, `queue` and `compute`.
      schema: {type: string}
      example: decode;dur=0.61, queue;dur=0.012, compute;dur=0.083
    Pixgauge-Backend:
      schema: {type: string, enum: [cuda, cpu]}
    X-Request-Id:
      description: The request's own, or else a new one.
      schema: {type: string}

  responses:
    Results:
      description: A result for each image, in the order sent.
      headers:
        Server-Timing: {$ref: '#/components/headers/Server-Timing'}
        Pixgauge-Backend: {$ref: '#/components/headers/Pixgauge-Backend'}
        X-Request-Id: {$ref: '#/components/headers/X-Request-Id'}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Results'}
          example:
            results:
              - name: '0'
                image: {format: pnm, width: 3, height: 2, channels: 1, dtype: u8}
                minmax:
                  - {count: 6, min: 0, min_count: 1, min_locations: [[1, 1]], max: 9, max_count: 2, max_locations: [[1, 0]]}
            failed: 0
    Matches:
      description: A result for each image, in the order sent, or the file that `output` asks for.
      headers:
        Server-Timing: {$ref: '#/components/headers/Server-Timing'}
        Pixgauge-Backend: {$ref: '#/components/headers/Pixgauge-Backend'}
        X-Request-Id: {$ref: '#/components/headers/X-Request-Id'}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Results'}
          example:
            results:
              - name: '0'
                image: {format: pnm, width: 3, height: 2, channels: 1, dtype: u8}
                match:
                  - template: '0'
                    best: {x: 1, y: 0, width: 2, height: 2, center: [1.5, 0.5], score: 1, difference: 0, scale: 1, angle: 0}
            failed: 0
        application/x-npy: {}
        image/png: {}
    Accepted:
      description: The work has become a job.
      headers:
        Location:
          description: The path of the job.
          schema: {type: string}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Job'}
    Job:
      description: The job as it is now.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Job'}
    LongRequestLine:
      description: The request line and headers pass 128 KiB. This is no problem object. Send long lists in the body.
    Ok:
      description: All is well.
      content:
        application/json:
          schema:
            type: object
            required: [status]
            properties:
              status: {const: ok}
    Problem:
      description: An RFC 9457 problem. Programs should test `code`.
      headers:
        Retry-After:
          description: With 503, the seconds to wait.
          schema: {type: integer}
        X-Request-Id: {$ref: '#/components/headers/X-Request-Id'}
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
          example:
            type: urn:pixgauge:unknown_parameter
            title: Unknown parameter
            status: 400
            code: unknown_parameter
            detail: histogram takes no "bin". The nearest that it takes is "bins".

  schemas:
    File:
      description: PNG, JPEG, TIFF, WebP, BMP, PNM, `.npy` or raw samples.
      type: string
      format: binary
      contentMediaType: application/octet-stream
    Files:
      description: One part, or several of the same name.
      anyOf:
        - {type: array, items: {$ref: '#/components/schemas/File'}}
        - $ref: '#/components/schemas/File'
    EncodedFile:
      description: A file as base64, or as a base64 `data:` URI.
      type: string
      examples: [UDIgMyAyIDI1NSAzIDkgNCAxIDAgOQo=, UDIgMiAyIDI1NSA5IDQgMCA5Cg==]
    EncodedFiles:
      oneOf:
        - $ref: '#/components/schemas/EncodedFile'
        - {type: array, items: {$ref: '#/components/schemas/EncodedFile'}}
    SampleType:
      type: string
      enum: [u8, s8, u16, s16, u32, s32, f32, f64]
    Format:
      type: string
      enum: [raw, png, jpeg, tiff, webp, bmp, pnm, npy]
    Count:
      type: integer
      minimum: 0
    Value:
      description: Null where it has no meaning, or is past float64's range.
      type: [number, 'null']
    Locations:
      description: Pairs of x and y, in row order.
      type: array
      items: {type: array, items: {type: integer, minimum: 0}, minItems: 2, maxItems: 2}

    Results:
      type: object
      required: [results, failed]
      properties:
        results: {type: array, items: {$ref: '#/components/schemas/Result'}, minItems: 1}
        failed:
          description: The images, and entries of templates, that have an `error`.
          type: integer
          minimum: 0
    Result:
      description: One image, with `error` or with a member for each operation. A reduction has an entry for each channel, and `match` one for each template.
      type: object
      required: [name]
      properties:
        name: {type: string, description: "The file's name, the id, or else the image's index."}
        image: {$ref: '#/components/schemas/Image'}
        error: {$ref: '#/components/schemas/Problem'}
        minmax: {type: array, items: {$ref: '#/components/schemas/Minmax'}}
        histogram: {type: array, items: {$ref: '#/components/schemas/Histogram'}}
        stats: {type: array, items: {$ref: '#/components/schemas/Stats'}}
        profile: {type: array, items: {$ref: '#/components/schemas/Profile'}}
        sharpness: {type: array, items: {$ref: '#/components/schemas/Sharpness'}}
        compare: {type: array, items: {$ref: '#/components/schemas/Comparison'}}
        match: {type: array, items: {$ref: '#/components/schemas/Match'}}
    Image:
      type: object
      required: [format, width, height, channels, dtype]
      properties:
        format: {$ref: '#/components/schemas/Format'}
        width: {type: integer, minimum: 1}
        height: {type: integer, minimum: 1}
        channels: {type: integer, minimum: 1, maximum: 64}
        dtype: {$ref: '#/components/schemas/SampleType'}
        orientation: {type: integer, minimum: 2, maximum: 8, description: "The file's EXIF or TIFF orientation, unless it is 1."}
        pages: {type: integer, minimum: 2, description: Unless there is only one.}
    Minmax:
      type: object
      required: [count, min, min_count, min_locations, max, max_count, max_locations]
      properties:
        count: {$ref: '#/components/schemas/Count'}
        min: {$ref: '#/components/schemas/Value'}
        min_count: {$ref: '#/components/schemas/Count'}
        min_locations: {$ref: '#/components/schemas/Locations'}
        max: {$ref: '#/components/schemas/Value'}
        max_count: {$ref: '#/components/schemas/Count'}
        max_locations: {$ref: '#/components/schemas/Locations'}
    Histogram:
      type: object
      required: [counts, range, below, above]
      properties:
        counts: {type: array, items: {$ref: '#/components/schemas/Count'}, minItems: 1}
        range: {type: [array, 'null'], items: {type: number}, minItems: 2, maxItems: 2}
        below: {$ref: '#/components/schemas/Count'}
        above: {$ref: '#/components/schemas/Count'}
    Stats:
      type: object
      required: [count, non_finite, nonzero, min, max, sum, abs_sum, sqr_sum, mean, std, norm_l2, norm_inf]
      properties:
        count: {$ref: '#/components/schemas/Count'}
        non_finite: {$ref: '#/components/schemas/Count'}
        nonzero: {$ref: '#/components/schemas/Count'}
        min: {$ref: '#/components/schemas/Value'}
        max: {$ref: '#/components/schemas/Value'}
        sum: {$ref: '#/components/schemas/Value'}
        abs_sum: {$ref: '#/components/schemas/Value'}
        sqr_sum: {$ref: '#/components/schemas/Value'}
        mean: {$ref: '#/components/schemas/Value'}
        std: {$ref: '#/components/schemas/Value', description: Of the population.}
        norm_l2: {$ref: '#/components/schemas/Value'}
        norm_inf: {$ref: '#/components/schemas/Value'}
        percentiles: {type: array, items: {$ref: '#/components/schemas/Value'}}
    Profile:
      type: object
      required: [values]
      properties:
        values: {type: array, items: {$ref: '#/components/schemas/Value'}}
    Sharpness:
      type: object
      required: [count, variance]
      properties:
        count: {$ref: '#/components/schemas/Count'}
        variance: {$ref: '#/components/schemas/Value'}
    Comparison:
      type: object
      required: [count, l1, l2, linf, mse, psnr, changed, changed_box]
      properties:
        count: {$ref: '#/components/schemas/Count'}
        l1: {$ref: '#/components/schemas/Value'}
        l2: {$ref: '#/components/schemas/Value'}
        linf: {$ref: '#/components/schemas/Value'}
        mse: {$ref: '#/components/schemas/Value'}
        psnr: {$ref: '#/components/schemas/Value', description: Null if the images are equal.}
        changed: {$ref: '#/components/schemas/Count'}
        changed_box:
          description: x, y, width and height around the changed samples.
          type: [array, 'null']
          items: {type: integer, minimum: 0}
          minItems: 4
          maxItems: 4
    Match:
      description: One template, with `error` or with `best`.
      type: object
      required: [template]
      properties:
        template: {type: string}
        error: {$ref: '#/components/schemas/Problem'}
        best: {$ref: '#/components/schemas/Hit'}
        hits: {type: array, items: {$ref: '#/components/schemas/Hit'}, description: "Best first; with `threshold` or `max_hits`."}
        truncated: {type: boolean, description: More hits than are listed passed the `threshold`.}
    Hit:
      description: The box of the template as placed.
      type: object
      required: [x, y, width, height, center, score, difference, scale, angle]
      properties:
        x: {type: integer}
        y: {type: integer}
        width: {type: integer, minimum: 1}
        height: {type: integer, minimum: 1}
        center: {type: array, items: {type: number}, minItems: 2, maxItems: 2}
        score: {$ref: '#/components/schemas/Value'}
        difference: {$ref: '#/components/schemas/Value', description: The mean absolute difference of the compared samples.}
        scale: {type: number}
        angle: {type: number, description: "Degrees, counter-clockwise."}

    Id:
      type: string
      pattern: '^[0-9a-f]{32}$'
    StoredImage:
      type: object
      required: [id, image, expires_at]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        image: {$ref: '#/components/schemas/Image'}
        expires_at: {type: string, format: date-time, description: Unless it is used before then.}
    StoredImages:
      type: object
      required: [results, failed]
      properties:
        results:
          type: array
          minItems: 1
          items:
            description: One image, with `error` or with the other members.
            type: object
            required: [name]
            properties:
              name: {type: string}
              id: {$ref: '#/components/schemas/Id'}
              image: {$ref: '#/components/schemas/Image'}
              expires_at: {type: string, format: date-time}
              error: {$ref: '#/components/schemas/Problem'}
        failed: {$ref: '#/components/schemas/Count'}
    Job:
      type: object
      required: [id, status, done, total]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        status: {type: string, enum: [queued, running, done, failed, cancelled]}
        done: {type: number, minimum: 0, description: "Images finished, with a fraction for those in progress."}
        total: {type: integer, minimum: 1, description: The images.}
        result:
          description: If it is done, what a plain call answers. A file is a base64 `data:` URI.
          oneOf:
            - $ref: '#/components/schemas/Results'
            - {type: string}
        error: {$ref: '#/components/schemas/Problem'}

    Info:
      type: object
      required: [version, backend, devices, operations, formats, dtypes, limits, work]
      properties:
        version: {type: string}
        backend: {type: string, enum: [cuda, cpu]}
        store: {type: string, enum: [memory, redis]}
        devices: {type: array, items: {type: string}}
        operations: {type: array, items: {type: string}}
        formats: {type: array, items: {$ref: '#/components/schemas/Format'}}
        fast_jpeg: {type: boolean, description: Whether `jpeg=fast` has any effect.}
        dtypes: {type: array, items: {$ref: '#/components/schemas/SampleType'}}
        limits:
          description: Each limit by name, in bytes, seconds or as a count.
          type: object
          additionalProperties: {type: number}
        work:
          description: The `requests` in progress, and the `images` and `batches` since the start.
          type: object
          additionalProperties: {type: integer}
    Problem:
      type: object
      required: [type, title, status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer, minimum: 400, maximum: 599}
        code:
          type: string
          enum:
            - malformed_request
            - unknown_parameter
            - invalid_parameter
            - missing_image
            - unauthorized
            - not_found
            - method_not_allowed
            - too_large
            - unsupported_format
            - corrupt_image
            - roi_outside_image
            - incompatible_images
            - template_too_large
            - flat_template
            - non_finite_samples
            - backend_failure
            - overloaded
            - store_unavailable
            - deadline_exceeded
            - store_full
        detail: {type: string, description: 'What was wrong and what to do, for people.'}
