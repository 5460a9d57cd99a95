FROM node:22-bookworm
WORKDIR /app
COPY project/ ./
COPY prices.mjs ./
COPY generate.mjs ./
RUN node generate.mjs && rm prices.mjs generate.mjs
