FROM node:22-bookworm
WORKDIR /app
COPY sales.mjs ./
COPY generate.mjs ./
RUN node generate.mjs && rm sales.mjs generate.mjs
