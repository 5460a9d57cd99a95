FROM node:22-bookworm
WORKDIR /app
COPY generate.mjs ./
RUN node generate.mjs && rm generate.mjs
