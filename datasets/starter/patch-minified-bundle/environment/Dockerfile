FROM node:22-bookworm
WORKDIR /app
COPY tariffs.mjs ./
COPY generate.mjs ./
RUN node generate.mjs && rm tariffs.mjs generate.mjs
