# Label Studio with hlq as its ML backend. docs/deployment.md has the steps.
name: hlq

services:
  label-studio:
    image: heartexlabs/label-studio:1.23.2
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["label-studio:/label-studio/data"]
    environment:
      LABEL_STUDIO_USERNAME: ${ADMIN_EMAIL:?Set ADMIN_EMAIL in docker/.env}
      LABEL_STUDIO_PASSWORD: ${ADMIN_PASSWORD:?Set ADMIN_PASSWORD in docker/.env}
      LABEL_STUDIO_USER_TOKEN: ${API_KEY:?Set API_KEY in docker/.env to 40 random hex digits}
      LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN: "true"
      LABEL_STUDIO_DISABLE_SIGNUP_WITHOUT_LINK: "true"
      # The backend has a private address, which Label Studio refuses unless both are off.
      ML_BLOCK_LOCAL_IP: "false"
      SSRF_PROTECTION_ENABLED: "false"

  hlq:
    build: { context: .., dockerfile: docker/Dockerfile, args: [EXTRAS] }
    restart: unless-stopped
    depends_on: [label-studio]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["hlq:/state"]
    environment:
      LABEL_STUDIO_URL: http://label-studio:8080
      LABEL_STUDIO_API_KEY: ${API_KEY:?Set API_KEY in docker/.env to 40 random hex digits}
      HLQ_BROWSER_URL: http://localhost:8080
      HLQ_PASSWORD: ${HLQ_PASSWORD:?Set HLQ_PASSWORD in docker/.env}
      # Passed on only if docker/.env sets them.
      HLQ_LLM_URL:
      HLQ_LLM_MODEL:
      HLQ_LLM_BUDGET:
      HLQ_LLM_API_KEY:

volumes:
  label-studio:
  hlq:
