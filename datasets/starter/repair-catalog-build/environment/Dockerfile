FROM node:22-bookworm
WORKDIR /app
COPY project/ ./
COPY messages.mjs ./
COPY generate.mjs ./
RUN node generate.mjs && rm messages.mjs generate.mjs
