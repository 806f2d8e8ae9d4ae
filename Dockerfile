FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN PLATFORMS=$TARGETOS/$TARGETARCH hack/dist.sh && mv dist/node-manager-$TARGETOS-$TARGETARCH /node-manager

# The binary is static and embeds the module. It writes only to /tmp, where the
# pod mounts an emptyDir, and trusts only the cluster's own CA.
FROM scratch
COPY --from=build /node-manager /node-manager
USER 65532:65532
EXPOSE 9650
ENTRYPOINT ["/node-manager"]
CMD ["start"]
