FROM node:22-bookworm
WORKDIR /app
COPY readings.mjs ./
COPY generate.mjs ./
RUN node generate.mjs && rm readings.mjs generate.mjs
