FROM debian:12-slim AS build
WORKDIR /src
# A layer of its own, so that a change of the sources installs nothing again.
COPY scripts/setup scripts/
RUN scripts/setup
COPY . .
RUN scripts/build bellows -DBELLOWS_TESTS=OFF && scripts/image-root build/bellows /image

FROM scratch
LABEL org.opencontainers.image.title="Bellows" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /image /
# A number, so that a kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/bin/bellows"]
CMD ["run"]
