# What every daemon in the other files has.
services:
  replica:
    image: pixgauge
    build: ../..
    environment:
      PIXGAUGE_API_KEY: ${PIXGAUGE_API_KEY:?Set it to the key that clients must send}
    restart: unless-stopped
    stop_grace_period: 45s # More than --drain-delay and --timeout together.
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: {driver: local} # It rotates, and there is a line for each request.
