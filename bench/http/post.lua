-- Makes wrk post a file, and print its totals as JSON. Arguments: FILE CONTENT_TYPE.

io.stdout:setvbuf("line")

function init(arguments)
    local file = assert(io.open(arguments[1], "rb"))
    wrk.method = "POST"
    wrk.body = file:read("*a")
    wrk.headers["Content-Type"] = arguments[2]
    file:close()
end

function done(summary, latency)
    local errors = summary.errors
    local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
    print(string.format('{"replies": %d, "failed": %d, "seconds": %f, "median": %f}',
                        summary.requests, failed, summary.duration / 1e6,
                        latency:percentile(50) / 1e6))
end
