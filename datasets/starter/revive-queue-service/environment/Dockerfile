FROM node:22-bookworm
WORKDIR /app
COPY project/ ./
COPY generate.mjs ./
RUN node generate.mjs && rm generate.mjs
