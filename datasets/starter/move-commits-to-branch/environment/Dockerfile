FROM node:22-bookworm
WORKDIR /app
COPY generate.sh ./
RUN bash generate.sh && rm generate.sh
