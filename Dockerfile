# Rust before 1.97.1 can miscompile partwise: https://github.com/rust-lang/rust/issues/159035.
FROM rust:1.97.1-slim-bookworm AS build
# librdkafka and OpenSSL are compiled in, and their build scripts need these.
RUN apt-get update && apt-get install -y --no-install-recommends g++ make perl
WORKDIR /src
COPY . .
RUN cargo build --profile shipped --locked \
    && install -D -s target/shipped/partwise /out/partwise \
    && tools/check-replays /out/partwise \
    && mkdir /out/state

# The C library and the public certificate authorities, with no shell.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /out/partwise /usr/local/bin/partwise
COPY --from=build --chown=65532:65532 /out/state /var/lib/partwise
COPY LICENSE /usr/share/doc/partwise/LICENSE
# A container's loopback is out of everyone's reach.
ENV PARTWISE_HTTP__LISTEN=0.0.0.0:10308 \
    PARTWISE_STATE__DIR=/var/lib/partwise
USER 65532:65532
VOLUME /var/lib/partwise
EXPOSE 10308
HEALTHCHECK --interval=30s --timeout=15s --start-period=30s CMD ["/usr/local/bin/partwise", "health"]
ENTRYPOINT ["/usr/local/bin/partwise"]
CMD ["run"]
