birds:
  location: /srv/user/index
  key: RWRQZj8IMXoYoGjPUfMJh2e40P7EIQmitFlIc3IID6mVG7ASz4Va2V/w
