# PostgreSQL, a server and two workers. See docs/deployment.md.
name: wakeful

x-environment: &environment
  WAKEFUL_DATABASE_URL: postgresql://wakeful@postgres/wakeful
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}
  WAKEFUL_ALLOWED_HOSTS: ${WAKEFUL_ALLOWED_HOSTS:-localhost}
  # Passed on if they are set. Add those that your providers, MCP servers and webhooks need.
  ANTHROPIC_API_KEY:
  OPENAI_API_KEY:

x-node: &node
  build:
    context: .
    args:
      UID: ${WAKEFUL_UID:-1000}
  environment: *environment
  volumes:
    - ${WAKEFUL_PROJECT:?name the folder of your project}:/workspace
    - state:/state
  depends_on:
    postgres:
      condition: service_healthy
  init: true
  restart: unless-stopped
  stop_grace_period: 20s

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: wakeful
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database answers on the socket too.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, wakeful]
      interval: 5s
      retries: 12
    restart: unless-stopped

  # Each has a lasting host name, by which it finds and clears what it left in the state folder when it was killed.
  server:
    <<: *node
    hostname: server
    command: [serve, --no-work, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:5050:5050
    healthcheck:
      test: [CMD, python, -I, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5050/ready', timeout=5)"]
      interval: 10s
      start_period: 30s

  worker-1:
    <<: *node
    hostname: worker-1
    command: [worker]

  worker-2:
    <<: *node
    hostname: worker-2
    command: [worker]

volumes:
  postgres:
  state:
